import json
import os
import re
import shutil
import subprocess
import unittest

from deploy.machine import DEPLOY, PAGES, PROGRAM, MachineTest, run, wait_until


def instruction(name: str) -> str:
    (argument,) = re.findall(f"^{name} (.*)$", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    return str(argument)


class ImageTest(MachineTest):
    @unittest.skipUnless(os.geteuid() == 0, "chroot needs root")
    def test_its_files_are_enough_for_its_user_to_serve(self) -> None:
        root = self.directory / "image"
        run(DEPLOY / "image-root", PROGRAM, root)
        user = instruction("USER")
        uid, gid = map(int, user.split(":"))
        self.assertNotEqual(uid, 0)
        (root / "data").mkdir()
        shutil.chown(root / "data", uid, gid)
        # A container engine provides this.
        (root / "etc/hosts").write_text("127.0.0.1 broker\n")
        inside = ["chroot", f"--userspec={user}", str(root), *json.loads(instruction("ENTRYPOINT"))]

        log = self.directory / "serve.log"
        with log.open("wb") as stream:
            serve = [*inside, "serve", "--data", "/data", "--listen", "broker:0"]
            server = self.processes["broker"] = subprocess.Popen(serve, stderr=stream)
        listening = re.compile(r"listening on (broker:\d+)")
        wait_until(
            lambda: server.poll() is not None or bool(listening.search(log.read_text())),
            log.read_text,
        )
        self.assertRegex(log.read_text(), listening)
        address = listening.findall(log.read_text())[0]
        run(*inside, "index", "--server", address, stdin=PAGES + '{"id": "x", "title": "Ünïcödé"}')
        self.assertIn("Ünïcödé", run(*inside, "search", "--server", address, "ünïcödé"))

        # A restore through a server unpacks the backup in /tmp.
        run(*inside, "backup", "--server", address, "/data/backup")
        run(*inside, "collection", "delete", "--server", address, "default")
        run(*inside, "restore", "--server", address, "/data/backup")
        self.assertIn("Ünïcödé", run(*inside, "search", "--server", address, "ünïcödé"))
