import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";

/** Debian's package puts it where only root's PATH looks. Undefined if it is not installed. */
export const clickhouseServer = [...process.env.PATH.split(delimiter), "/usr/sbin"]
  .map((folder) => join(folder, "clickhouse-server"))
  .find((path) => existsSync(path));

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

const configuration = ({ folder, port, password, timeZone }) => `<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>${port}</http_port>
  <path>${folder}/data/</path>
  <tmp_path>${folder}/tmp/</tmp_path>
  <timezone>${timeZone}</timezone>
  <mark_cache_size>268435456</mark_cache_size>
  <keep_alive_timeout>30</keep_alive_timeout>
  <users_config>config.xml</users_config>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password>${password}</password>
    <networks><ip>127.0.0.1</ip></networks>
    <profile>default</profile>
    <quota>default</quota>
  </default></users>
</yandex>`;

/** A ClickHouse server in a temporary folder, with HTTP on a loopback port. `stop` removes the folder. */
export async function startClickHouse({ password = "secret", timeZone = "UTC" } = {}) {
  if (!clickhouseServer) throw new Error("clickhouse-server is not installed: apt-get install clickhouse-server");
  const folder = mkdtempSync(join(tmpdir(), "glasshouse-clickhouse-"));
  const port = await freePort();
  const file = join(folder, "config.xml");
  writeFileSync(file, configuration({ folder, port, password, timeZone }));
  const child = spawn(clickhouseServer, [`--config-file=${file}`], {
    cwd: folder,
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  child.stderr.on("data", (chunk) => {
    log = (log + chunk).slice(-4000);
  });
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  const exited = once(child, "exit").finally(() => {
    process.off("exit", kill);
    rmSync(folder, { recursive: true, force: true });
  });
  const url = `http://127.0.0.1:${port}`;
  const answers = () =>
    fetch(`${url}/ping`).then(
      (response) => response.text(),
      () => undefined,
    );
  while (!(await answers())) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`ClickHouse did not start:\n${log}`);
    await setTimeout(50);
  }
  return {
    url,
    port,
    password,
    pid: child.pid,
    async query(sql) {
      const response = await fetch(url, {
        method: "POST",
        body: sql,
        headers: { "x-clickhouse-user": "default", "x-clickhouse-key": password },
      });
      const text = await response.text();
      if (!response.ok) throw new Error(text);
      return text;
    },
    async stop() {
      kill();
      await exited;
    },
  };
}
