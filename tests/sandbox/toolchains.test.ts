// Each project has a dependency that was downloaded before, outside. The sandbox has no network, and the source is gone.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { homedir, userInfo } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { SettingsManager } from "../../src/index.ts";
import { ROOT, world } from "../support/cli.ts";
import { describeWith, onPath } from "../support/needs.ts";
import { serve } from "../support/server.ts";
import { describeSandbox, place, SECRET } from "./support.ts";

const SLOW = 300_000;
const needs = (program: string, install: string) => ({ what: program, present: onPath(program), install });

async function project() {
  const w = await world();
  const outside = async (script: string) => {
    const { code, stderr } = await w.shell(`set -e; ${script}`);
    expect(code, stderr).toBe(0);
  };
  /** Runs in the server's default sandbox. */
  const inside = async (command: string) => {
    const server = await serve(w);
    const { data } = await server.command(await server.create(), { type: "bash", command });
    await server.stop("SIGTERM");
    expect(data.exitCode, data.output).toBe(0);
    return data.output;
  };
  return { w, outside, inside };
}

describeSandbox("a project builds and passes its tests in the server's sandbox", () => {
  test("npm", { timeout: SLOW }, async () => {
    const { w, outside, inside } = await project();
    w.write("../dep/package.json", { name: "dep", version: "1.0.0" });
    w.write("../dep/index.js", "exports.value = 42;");
    const registry = createServer((_, response) => response.end(readFileSync(w.path("../dep/dep-1.0.0.tgz"))));
    onTestFinished(() => void registry.close());
    await once(registry.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${registry.address().port}`;
    w.write(join(w.home, ".npmrc"), `registry=${url}\naudit=false\nupdate-notifier=false\n`);
    w.write("package.json", { scripts: { test: "node test.js" }, dependencies: { dep: `${url}/dep-1.0.0.tgz` } });
    w.write("test.js", 'require("node:test")("value", () => require("assert").equal(require("dep").value, 42));');
    await outside("(cd ../dep; npm pack); npm install; rm -r node_modules");
    expect(await inside("npm ci && npm test")).toMatch(/pass 1/);
  });

  describeWith(needs("python3", "apt-get install python3-venv"), "pip", () => {
    test("with its configured source", { timeout: SLOW }, async () => {
      const { w, outside, inside } = await project();
      w.env.PYENV_ROOT = process.env.PYENV_ROOT ?? join(homedir(), ".pyenv");
      w.write("../dep/dep.py", "value = 42\n");
      w.write("../dep/dep-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1\n");
      w.write("../dep/dep-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
      w.write("../dep/dep-1.dist-info/RECORD", "");
      w.write(join(w.home, ".config/pip/pip.conf"), `[global]\nno-index = true\nfind-links =\n  ${w.path("wheels")}\n`);
      w.write(
        "test_a.py",
        "import dep, unittest\nclass A(unittest.TestCase):\n  def test(self): self.assertEqual(dep.value, 42)\n",
      );
      await outside(`mkdir wheels; cd ../dep; python3 -m zipfile -c ${w.path("wheels/dep-1-py3-none-any.whl")} *`);
      expect(await inside("python3 -m venv v && v/bin/pip install -q dep && v/bin/python -m unittest")).toMatch(
        /Ran 1 test.*OK/s,
      );
    });
  });

  describeWith(needs("go", "apt-get install golang-go"), "Go", () => {
    test("with a module from the cache", { timeout: SLOW }, async () => {
      const { w, outside, inside } = await project();
      // With the user's compiled standard library, this takes seconds.
      w.env.GOCACHE = execFileSync("go", ["env", "GOCACHE"], { encoding: "utf8" }).trim();
      const versions = w.path("../proxy/example.test/dep/@v");
      w.write(join(versions, "v1.0.0.mod"), "module example.test/dep\n");
      w.write(join(versions, "v1.0.0.info"), { Version: "v1.0.0" });
      w.write("../dep/example.test/dep@v1.0.0/dep.go", "package dep\nconst Value = 42\n");
      w.write(join(w.home, ".config/go/env"), `GOPROXY=file://${w.root}/proxy\nGOSUMDB=off\nGOFLAGS=-modcacherw\n`);
      w.write("go.mod", "module sample\ngo 1.19\nrequire example.test/dep v1.0.0\n");
      w.write(
        "a_test.go",
        'package a\nimport ("testing"; "example.test/dep")\nfunc TestA(t *testing.T) { if dep.Value != 42 { t.Fail() } }\n',
      );
      const zip = `import zipfile; zipfile.ZipFile("${versions}/v1.0.0.zip", "w").write("example.test/dep@v1.0.0/dep.go")`;
      await outside(`(cd ../dep; python3 -c '${zip}'); go mod tidy; rm -r ../proxy`);
      expect(await inside("go test -vet=off")).toContain("PASS");
    });
  });

  describeWith(needs("cargo", "apt-get install cargo"), "cargo", () => {
    test("with a crate from the cache", { timeout: SLOW }, async () => {
      const { w, outside, inside } = await project();
      w.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
      w.write("../dep/Cargo.toml", '[package]\nname = "dep"\nversion = "1.0.0"\n');
      w.write("../dep/src/lib.rs", "pub const VALUE: u8 = 42;");
      const dependency = `[dependencies]\ndep = { git = "file://${w.root}/dep" }\n`;
      w.write("Cargo.toml", `[package]\nname = "sample"\nversion = "1.0.0"\nedition = "2021"\n${dependency}`);
      w.write("src/lib.rs", "#[test] fn value() { assert_eq!(dep::VALUE, 42) }");
      await outside(
        "(cd ../dep; git init -q; git add .; git -c user.name=A -c user.email=a@a.test commit -qm 1); cargo fetch; rm -rf ../dep",
      );
      expect(await inside("cargo test --lib")).toContain("1 passed");
    });
  });

  const provider = join(userInfo().homedir, ".m2/repository/org/apache/maven/surefire/surefire-junit4/3.5.3");
  const install = "apt-get install maven default-jdk-headless, and mvn test in a copy of tests/sandbox/maven";
  describeWith(
    { what: "Maven, with its plugins", present: onPath("mvn") && existsSync(provider), install },
    "Maven",
    () => {
      test("with the user's repository", { timeout: SLOW }, async () => {
        const { w, inside } = await project();
        cpSync(join(ROOT, "tests/sandbox/maven"), w.cwd, { recursive: true });
        expect(await inside("mvn -B test")).toContain("Tests run: 1, Failures: 0");
      });
    },
  );
});

describeSandbox("package managers in a sandbox", () => {
  test("add to a private cache, which the user and other sessions do not get", async () => {
    const { open, write, home, read } = place();
    const cached = write(join(home, "go/pkg/mod/a"), "user");
    const { sh, call } = await open();
    expect((await sh(`cat ${cached}; echo mine | tee ${cached} ~/.cargo/registry/b > /dev/null`)).output).toBe("user");
    expect((await sh(`cat ${cached} ~/.cargo/registry/b`)).output).toBe("mine\nmine\n");
    expect([read(cached), (await (await open()).sh(`cat ${cached}`)).output]).toEqual(["user", "user"]);
    expect((await call("write", { path: cached, content: "x" })).ok).toBe(false);
  });

  test("keep the user's addresses, and get a credential only through a variable that is passed", async () => {
    const { open, write, home } = place();
    const address = (name) => `https://me:${SECRET}@${name}.test/x?token=${SECRET}`;
    const files = {
      ".npmrc": `\ufeffregistry = ${address("npm")}\r\n//npm.test/:_authToken=${SECRET}\r\n//b.test/:_authToken=\${WANTED}\r\n`,
      ".config/pip/pip.conf": `[global]\nindex-url = ${address("pip")}\nproxy = me:${SECRET}@proxy.test\n`,
      ".config/go/env": `GOPROXY=${address("go")},direct\nGOAUTH=${SECRET}\n`,
      ".cargo/config.toml": `[registries.own]\nindex = "sparse+${address("cargo")}"\ntoken = "${SECRET}"\n`,
      ".cargo/credentials.toml": SECRET,
      ".m2/settings.xml": `<settings><servers><server><id>a</id><password>${SECRET}</password></server></servers>
        <mirrors><mirror><url>${address("maven")}</url></mirror></mirrors></settings>`,
    };
    for (const [name, text] of Object.entries(files)) write(join(home, name), text);
    vi.stubEnv("MAVEN_OPTS", `-Duser.home=${home} -Dpassword=${SECRET}`);
    vi.stubEnv("PIP_EXTRA_INDEX_URL", address("extra"));
    vi.stubEnv("WANTED", "passed");
    const { sh } = await open({ settingsManager: SettingsManager.inMemory({ shellPassEnv: ["WANTED"] }) });
    const { output } = await sh("env; cd; grep -rs . .npmrc .pip .config .m2 .cargo");
    expect(output).not.toContain(SECRET);
    for (const name of ["npm", "pip", "go", "cargo", "maven", "extra"])
      expect(output).toContain(`https://${name}.test/x`);
    expect(output).toMatch(/WANTED=passed.*_authToken=\$\{WANTED\}/s);
  });
});
