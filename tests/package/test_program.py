from package.program import ProgramTest


class BuiltProgramTest(ProgramTest):
    def test_it_indexes_and_searches(self) -> None:
        self.check_indexes_and_searches()
