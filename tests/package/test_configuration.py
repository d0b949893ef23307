import json

from package.program import ProgramTest


class ConfigurationTest(ProgramTest):
    def assert_refused(self, message: str, line: str, **settings: str) -> None:
        done = self.attempt(line, **settings)
        self.assertIn(message, done.stderr)
        self.assertEqual(done.returncode, 2)

    def directories(self) -> set[str]:
        return {path.name for path in self.directory.iterdir() if path.is_dir()}

    def test_a_flag_overrules_a_variable_and_that_a_file(self) -> None:
        self.write("f.yaml", "data: filed\n")
        self.fieldstone("index pages.jsonl --config f.yaml --data typed", DATA="variable")
        self.assertEqual(self.directories(), {"typed"})
        self.fieldstone("index pages.jsonl --config f.yaml", DATA="variable")
        self.assertEqual(self.directories(), {"typed", "variable"})
        self.fieldstone("index pages.jsonl", CONFIG="f.yaml")
        self.assertEqual(self.directories(), {"typed", "variable", "filed"})

    def test_a_path_in_a_file_starts_from_that_file(self) -> None:
        self.write("etc/f.yaml", "data: index\nshards: 2\nlisten: 127.0.0.1:1\n")
        self.fieldstone("index pages.jsonl --config etc/f.yaml", CONFIG="overruled.yaml")
        self.assertTrue((self.directory / "etc/index/shard-1").is_dir())

    def test_server_and_data_overrule_each_other(self) -> None:
        self.write("serve.yaml", "data: served\nlisten: 127.0.0.1:0\nhttp: off\nno-merge: true\n")
        address = self.serve("serve --config serve.yaml")
        self.fieldstone("index pages.jsonl --data local", SERVER=address)
        self.fieldstone(f"index pages.jsonl --server {address}", DATA="unused", MEMORY="64M")
        self.assertIn("wall", self.fieldstone("search mortar", SERVER=address, CONFIG="serve.yaml"))
        self.assertEqual(self.directories(), {"served", "local"})
        self.assert_refused(
            "(--data is from FIELDSTONE_DATA; --server is from FIELDSTONE_SERVER)",
            "status",
            SERVER=address,
            DATA="local",
        )

    def test_a_list_is_replaced_whole(self) -> None:
        shards = [self.serve("shard", DATA=name, LISTEN="127.0.0.1:0") for name in "abc"]
        self.write("f.yaml", f"listen: 127.0.0.1:0\nshard: [{shards[0]}]\n")
        for settings, count in (({}, 1), ({"SHARD": ", ".join(shards[1:])}, 2)):
            broker = self.serve("broker --config f.yaml", **settings)
            status = json.loads(self.fieldstone("status --json", SERVER=broker))
            self.assertEqual(len(status["shards"]), count)

    def test_a_switch_can_be_turned_off_again(self) -> None:
        address = self.serve("serve --data data --listen 127.0.0.1:0")
        self.write("f.yaml", f"server: {address}\ntls: true\n")
        self.assertEqual(self.attempt("status --config f.yaml").returncode, 1)
        self.fieldstone("status --config f.yaml", TLS="0")
        self.fieldstone("status --tls=false", SERVER=address, TLS="1")

    def test_a_key_in_the_environment_overrules_the_key_file_of_a_file(self) -> None:
        key = self.fieldstone("key create one --scope admin", KEYS="keys").strip()
        address = self.serve("serve --data data --listen 127.0.0.1:0", KEYS="keys")
        self.write("f.yaml", f"server: {address}\napi-key-file: missing\n")
        self.assertIn("f.yaml, line 2", self.attempt("status --config f.yaml").stderr)
        self.fieldstone("status --config f.yaml", API_KEY=key)

    def test_a_mistake_in_a_file_is_refused_with_its_line(self) -> None:
        for text, message in {
            "memroy: 1G": "unknown key 'memroy': did you mean memory?",
            "colour: red": "unknown key 'colour': shard takes ",
            "tls-cert: a.pem": "unknown key 'tls-cert'",
            "leave-cluster: true": "give --leave-cluster on the command line",
            "config: g.yaml": "give --config on the command line",
            "memory: plenty": "--memory 'plenty'",
            "memory:": "memory takes SIZE",
            "memory: [1G, 2G]": "memory takes SIZE",
            "no-merge: perhaps": "--no-merge 'perhaps': give true or false",
            "data: again": "this key is given twice",
            "memory: 1G: 2G": "this is not valid YAML",
        }.items():
            with self.subTest(text):
                self.write("f.yaml", f"data: data\n{text}\n")
                self.assert_refused(f"f.yaml, line 2: {message}", "shard --config f.yaml")
        self.assert_refused("FIELDSTONE_CONFIG: cannot read gone.yaml", "shard", CONFIG="gone.yaml")
        self.assertEqual(self.directories(), set())

    def test_a_mistake_in_a_variable_names_it(self) -> None:
        self.assert_refused("FIELDSTONE_MEMORY: --memory 'x'", "status --data d", MEMORY="x")
        self.assert_refused("FIELDSTONE_DATA is empty", "status", DATA="")
        self.assertIn("(--data is from FIELDSTONE_DATA)", self.attempt("status", DATA="d").stderr)
        self.assertNotIn("FIELDSTONE_DATA", self.attempt("search", DATA="e").stderr)
        warning = self.attempt("status --data d", MEMROY="1G").stderr
        self.assertIn("did you mean FIELDSTONE_MEMORY?", warning)

    def test_what_a_command_does_must_be_typed(self) -> None:
        self.fieldstone("index pages.jsonl", DATA="data")
        self.assert_refused("ignoring FIELDSTONE_FILTER", "delete", DATA="data", FILTER="a = 1")
        self.assert_refused("--shards", "reshard", DATA="data", SHARDS="2")
        self.fieldstone("backup saved", DATA="data")
        self.assertNotEqual(self.attempt("restore saved", DATA="data", OVERWRITE="1").returncode, 0)
        self.fieldstone("key create one --keys keys", SCOPE="admin", COLLECTION="shop")
        self.assertNotRegex(self.fieldstone("key list --keys keys"), "admin|shop")
        self.assertIn("mortar", self.fieldstone("dump", DATA="data", KEYS="/etc/fieldstone/keys"))

    def test_the_variables_of_kubernetes_and_of_the_project_pass_in_silence(self) -> None:
        self.fieldstone("index pages.jsonl --data data")
        names = ["PORT", "SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_HTTP", "PORT_7700_TCP"]
        others = [prefix + name for name in names for prefix in ("", "SHARD_", "SHARD_0_")]
        others += ["API_KEY", "TO_API_KEY", "PROGRAM", "ROOT", "VERSION", "SIMD", "TEST_KAFKA"]
        done = self.attempt("get wall --data data", **dict.fromkeys(others, "tcp://127.0.0.1:1"))
        self.assertEqual((done.returncode, done.stderr), (0, ""))
