"""Installs Fieldstone outside the checkout, and uses it. scripts/package-test runs these."""

import os
import subprocess
from pathlib import Path

from package.program import ROOT, ProgramTest


class InstallationTest(ProgramTest):
    def call(self, *command: str | Path) -> str:
        done = subprocess.run(
            command,
            cwd=self.directory,
            # With these the second build of the example is found in the cache.
            env=os.environ
            | {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "CCACHE_BASEDIR": str(self.directory)},
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 0, done.stdout[-4000:] + done.stderr)
        return done.stdout

    def check_installation(self, final_prefix: Path) -> None:
        """Of the files in usr/, which are meant to end up at `final_prefix`."""
        prefix = self.directory / "usr"
        self.program = prefix / "bin/fieldstone"
        address = self.check_indexes_and_searches()

        example = prefix / "share/doc/fieldstone/examples/cpp"
        self.call(
            "cmake", "-S", example, "-B", "example", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}"
        )
        self.call("cmake", "--build", "example")
        hits = self.call("example/search_example", address, "stone").splitlines()
        self.assertEqual([hit.split()[0] for hit in hits], ["walls", "paths"])

        for unit in (ROOT / "deploy").glob("*.service"):
            text = (prefix / "lib/systemd/system" / unit.name).read_text()
            self.assertIn(f"\nExecStart={final_prefix}/bin/fieldstone ", text)
        self.assertEqual(
            (prefix / "share/bash-completion/completions/fieldstone").read_text(),
            self.fieldstone("completion bash"),
        )
        shared = prefix / "share/fieldstone"
        self.call("protoc", f"-I{shared}/proto", f"-o{os.devnull}", *shared.rglob("*.proto"))
        self.assertTrue(os.access(shared / "make-certificates", os.X_OK))
        self.assertTrue((shared / "secured/broker.env").is_file())

    def test_from_the_debian_packages(self) -> None:
        self.call("cpack", "--config", ROOT / "build/release/CPackConfig.cmake", "-B", "debs")
        (program,) = self.directory.glob("debs/fieldstone_*.deb")
        (client,) = self.directory.glob("debs/libfieldstone-dev_*.deb")
        shared = self.call("dpkg-deb", "--field", program, "Depends")
        self.assertIn("libssl", shared)
        self.assertNotRegex(shared, "absl|grpc|protobuf|rocksdb")
        self.assertIn("licenses/librocksdb-dev", self.call("dpkg-deb", "--contents", program))
        for package in program, client:
            depends = self.call("dpkg-deb", "--field", package, "Depends").strip()
            self.call("dpkg-checkbuilddeps", "-I", "-d", depends, os.devnull)
            self.call("dpkg-deb", "--extract", package, ".")
        self.check_installation(Path("/usr"))

    def test_from_a_git_url(self) -> None:
        self.call("git", "clone", "--depth=1", ROOT.as_uri(), "clone")
        self.call("cmake", "-S", "clone", "--preset", "release", "-DFIELDSTONE_BUILD_TESTS=OFF")
        self.call("cmake", "--build", "clone/build/release")
        self.call("cmake", "--install", "clone/build/release", "--prefix", self.directory / "usr")
        self.call("rm", "-rf", "clone")
        self.check_installation(self.directory / "usr")
