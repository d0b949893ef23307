"""The verdicts of the overload and soak benchmarks."""

import unittest
from dataclasses import replace

from stress_tests.overload import Result
from stress_tests.soak import growth

SOUND = Result(100, 500, 85, 120, 2, 0, 10, 0)


class StressTest(unittest.TestCase):
    def test_overload_needs_its_goodput_and_a_clean_recovery(self) -> None:
        self.assertEqual(SOUND.misses(), [])
        self.assertIn("79%", replace(SOUND, goodput=79).misses()[0])
        self.assertIn("3 searches failed", replace(SOUND, recovery_errors=3).misses()[0])
        self.assertFalse(replace(SOUND, offered=300).was_offered)

    def test_a_leak_is_growth_but_warming_up_and_spikes_are_not(self) -> None:
        self.assertEqual(growth(range(100, 190), 8), "rose from 144 to 174")
        self.assertIsNone(growth([10, 50, 90, 100, 101, 100, 99, 400, 102], 8))
