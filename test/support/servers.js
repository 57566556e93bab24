/** Real PostgreSQL, MariaDB and ClickHouse servers, each in a temporary folder, on a loopback port, and not in UTC. */
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import mysql from "mysql2/promise";
import pg from "pg";
import { serve } from "../../dist/index.js";
import { clickhouseServer, freePort, startClickHouse } from "./clickhouse.js";

export const PASSWORD = "s3cret-Pw";
const HOST = "127.0.0.1";
const POSTGRES = "/usr/lib/postgresql";
const MARIADB = "/usr/sbin/mariadbd";

const run = promisify(execFile);

/** PostgreSQL refuses to run as root. */
function ownFolder(name) {
  const folder = mkdtempSync(join(tmpdir(), `glasshouse-${name}-`));
  if (process.getuid() !== 0) return { cwd: folder };
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "nobody"])));
  chownSync(folder, uid, gid);
  return { cwd: folder, uid, gid };
}

/** Makes `name.key` and `name.crt`, which nobody has signed. */
export function makeCertificate(name, owner) {
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test";
  return run("openssl", `${request} -keyout ${name}.key -out ${name}.crt`.split(" "), owner);
}

/** Starts a server, and gives the first connection that it accepts. */
async function launch(command, args, owner, stopSignal, connect) {
  const child = spawn(command, args, { ...owner, stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  child.stderr.on("data", (chunk) => {
    log = (log + chunk).slice(-4000);
  });
  const kill = () => child.kill(stopSignal);
  process.once("exit", kill);
  const exited = once(child, "exit").finally(() => {
    process.off("exit", kill);
    rmSync(owner.cwd, { recursive: true, force: true });
  });
  for (;;) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`${command} did not start:\n${log}`);
    const client = await connect().catch(() => setTimeout(50));
    if (!client) continue;
    client.on("error", () => {});
    const stop = () => {
      kill();
      return exited;
    };
    return { client, stop };
  }
}

/** Its collation is a language's, and it has a certificate that nobody has signed. */
async function startPostgres({ preparedTransactions = 10 } = {}) {
  const bin = join(POSTGRES, readdirSync(POSTGRES).at(-1), "bin");
  const owner = ownFolder("postgres");
  const port = await freePort();
  writeFileSync(join(owner.cwd, "password"), PASSWORD);
  const init =
    "-D data -U tester --pwfile password -A scram-sha-256 -E UTF8 --locale C --locale-provider icu --icu-locale en -N";
  await run(join(bin, "initdb"), init.split(" "), owner);
  await makeCertificate("data/server", owner);
  const settings = ["fsync=off", "timezone=Asia/Kolkata", "ssl=on", "unix_socket_directories=", "DateStyle=German"];
  settings.push(`max_prepared_transactions=${preparedTransactions}`);
  const args = ["-D", "data", "-h", HOST, "-p", port, ...settings.flatMap((setting) => ["-c", setting])];
  const login = { host: HOST, port, user: "tester", password: PASSWORD, database: "postgres" };
  const { client, stop } = await launch(join(bin, "postgres"), args, owner, "SIGQUIT", () =>
    new pg.Client(login).connect(),
  );
  return { ...login, stop, query: async (text) => (await client.query({ text, rowMode: "array" })).rows };
}

/** Its collation ignores case, accents and trailing spaces. */
async function startMariaDb() {
  const owner = ownFolder("mariadb");
  const port = await freePort();
  const init = join(owner.cwd, "init.sql");
  const common = [
    "--no-defaults",
    `--datadir=${owner.cwd}/data`,
    "--innodb-log-file-size=8M",
    "--innodb-flush-method=nosync",
  ];
  await run("mariadb-install-db", [...common, "--skip-test-db"], owner);
  await makeCertificate("server", owner);
  writeFileSync(
    init,
    `CREATE DATABASE shop;\nGRANT ALL ON *.* TO tester@'${HOST}' IDENTIFIED BY '${PASSWORD}' WITH GRANT OPTION;\n`,
  );
  const args = [
    ...common,
    ...[`--bind-address=${HOST}`, `--port=${port}`, `--socket=${owner.cwd}/socket`, `--init-file=${init}`],
    ...[`--ssl-cert=${owner.cwd}/server.crt`, `--ssl-key=${owner.cwd}/server.key`],
    ...["--skip-name-resolve", "--default-time-zone=-03:30", "--character-set-server=utf8mb4"],
  ];
  const login = { host: HOST, port, user: "tester", password: PASSWORD, database: "shop" };
  const connect = () => mysql.createConnection({ ...login, multipleStatements: true, rowsAsArray: true });
  const { client, stop } = await launch(MARIADB, args, owner, "SIGKILL", connect);
  return { ...login, stop, query: async (sql) => (await client.query(sql))[0] };
}

async function startOwnClickHouse() {
  const server = await startClickHouse({ password: PASSWORD, timeZone: "Asia/Tokyo" });
  return { ...server, user: "default", database: "default" };
}

function kind(engine, tableFunction, isInstalled, debianPackage, start) {
  const missing = `it needs a server: apt-get install ${debianPackage}`;
  if (!isInstalled && process.env.CI) throw new Error(missing);
  return {
    engine,
    skip: !isInstalled && missing,
    async start(options) {
      const server = await start(options);
      const address = `${HOST}:${server.port}`;
      const args = (table, at = address) =>
        `'${at}', '${server.database}', '${table}', '${server.user}', '${PASSWORD}'`;
      const urlAt = (at = address, database = server.database) =>
        `${engine.toLowerCase()}://${server.user}:${PASSWORD}@${at}/${database}`;
      return { ...server, address, urlAt, args, table: (...given) => `${tableFunction}(${args(...given)})` };
    },
  };
}

export const postgres = kind("PostgreSQL", "postgresql", existsSync(POSTGRES), "postgresql", startPostgres);
export const mariadb = kind("MySQL", "mysql", existsSync(MARIADB), "mariadb-server", startMariaDb);
export const glasshouse = kind("ClickHouse", "remote", true, "", async () => {
  const server = await serve({ httpPort: 0, pgPort: false, password: PASSWORD });
  return { port: server.httpPort, user: "default", database: "default", stop: () => server.close() };
});
export const clickhouse = kind("ClickHouse", "remote", clickhouseServer, "clickhouse-server", startOwnClickHouse);
