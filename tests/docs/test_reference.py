import subprocess
import tempfile
import unittest
from pathlib import Path

from docs.manual import ROOT

GENERATOR = ROOT / "scripts/api_reference.py"
UNCOMMENTED = """
syntax = "proto3";
package fieldstone.v1;
service S { rpc Call(M) returns (M); }
message M {
  // Has one.
  optional int32 commented = 1;
  oneof choice { string field = 2; }
  enum E { VALUE = 0; }
}
"""


class ReferenceTest(unittest.TestCase):
    def test_it_is_current(self) -> None:
        self.assertEqual(
            (ROOT / "docs/reference.md").read_text(encoding="utf-8").splitlines(),
            subprocess.check_output([GENERATOR], encoding="utf-8").splitlines(),
            "run: scripts/api_reference.py > docs/reference.md",
        )

    def test_every_declaration_needs_a_comment(self) -> None:
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (root / "fieldstone/v1").mkdir(parents=True)
        (root / "fieldstone/v1/bare.proto").write_text(UNCOMMENTED)
        done = subprocess.run([GENERATOR, root], capture_output=True, text=True)
        self.assertEqual(
            (done.returncode, done.stderr),
            (1, "error: these need a comment: S, S.Call, M, M.field, M.choice, M.E, M.E.VALUE\n"),
        )
