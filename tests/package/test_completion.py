"""Presses Tab in real shells."""

import os
import pty
import re
import select
import subprocess

from cluster.process import TIMEOUT_SECONDS

from package.program import ProgramTest

COMPLETIONS = {
    "sea": "search",
    "collection cre": "collection create",
    "collection create --stop": "collection create --stop-words",
    "search index --allow-par": "search index --allow-partial",
    "serve --conf": "serve --config",
    "serve --config pag": "serve --config pages.jsonl",
    "serve --data pa": "serve --data parcels/",
    "serve --listen pag": "serve --listen pag",
    "index --web pag": "index --web pages.jsonl",
    "search pag": "search pag",
}


class CompletionTest(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        (self.directory / "parcels").mkdir()
        self.environment = {"HOME": str(self.directory), "PATH": os.defpath, "TERM": "dumb"}

    def check_at_terminal(self, shell: list[str], set_up: str) -> None:
        """Has a function named fieldstone print each line as Tab left it."""
        self.write("script", self.fieldstone(f"completion {shell[0]}"))
        ours, theirs = pty.openpty()
        child = self.enterContext(
            subprocess.Popen(
                ["setsid", "--ctty", *shell],
                cwd=self.directory,
                env=self.environment,
                stdin=theirs,
                stdout=theirs,
                stderr=theirs,
            )
        )
        self.addCleanup(os.close, ours)
        self.addCleanup(child.kill)
        os.close(theirs)

        def enter(keys: str) -> str:
            os.write(ours, f"{keys}\n".encode())
            screen = ""
            while not (printed := re.search(r"<<(.*)>>", screen)):
                self.assertTrue(select.select([ours], [], [], TIMEOUT_SECONDS)[0], screen)
                screen += os.read(ours, 4096).decode()
            return printed[1].rstrip("/")

        self.write("rc", f'{set_up}\n. ./script\nfieldstone() {{ echo "<<$*>>"; }}\n')
        enter(". ./rc; fieldstone")
        for typed, completed in COMPLETIONS.items():
            self.assertEqual(enter(f"fieldstone {typed}\t"), completed.rstrip("/"))

    def test_bash(self) -> None:
        self.check_at_terminal(["bash", "--norc", "-i"], "")

    def test_zsh(self) -> None:
        self.check_at_terminal(["zsh", "-f", "-i"], "autoload compinit; compinit -D -u")

    def test_fish(self) -> None:
        self.write("script", self.fieldstone("completion fish"))
        for typed, completed in COMPLETIONS.items():
            ask = f"function fieldstone; end; source script; complete -C 'fieldstone {typed}'"
            lines = subprocess.check_output(
                ["fish", "--no-config", "-c", ask],
                cwd=self.directory,
                env=self.environment,
                text=True,
            ).splitlines()
            # It also offers looser matches, after the best.
            offered = [line.split("\t")[0] for line in lines[:1]]
            self.assertEqual(offered, [] if completed == typed else [completed.split()[-1]], typed)

    def test_another_shell_is_refused(self) -> None:
        self.assertEqual(self.attempt("completion csh").returncode, 2)
