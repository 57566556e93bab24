import { signal } from "@preact/signals";
import { type JSX, render, type TargetedSubmitEvent } from "preact";
import { useState } from "preact/hooks";
import { SESSION_SECONDS } from "../client/wire.js";
import { App, Logo } from "./app.js";
import { Bench } from "./bench.js";
import { asQueryError, type Login, Server } from "./server.js";

/** The login lasts for as long as the tab does. */
const STORED_LOGIN = "glasshouse.login";

const bench = signal<Bench | undefined>(undefined);

async function signIn(login: Login): Promise<void> {
  const opened = new Bench(new Server(login));
  await opened.start();
  sessionStorage.setItem(STORED_LOGIN, JSON.stringify(login));
  bench.value = opened;
}

function signOut(): void {
  sessionStorage.clear();
  location.reload();
}

function SignIn(): JSX.Element {
  const [problem, setProblem] = useState<string>();
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const login = Object.fromEntries(new FormData(event.currentTarget)) as Login;
    signIn(login).catch((error) => setProblem(asQueryError(error).message));
  };
  return (
    <form class="sign-in" onSubmit={submit}>
      <h1>
        <Logo /> Glasshouse
      </h1>
      <label>
        User <input name="user" defaultValue="default" autocomplete="username" required />
      </label>
      <label>
        Password{" "}
        <input name="password" type="password" autocomplete="current-password" ref={(input) => input?.focus()} />
      </label>
      <button type="submit" class="primary">
        Sign in
      </button>
      <p role="alert" class="problem">
        {problem}
      </p>
    </form>
  );
}

const Page = (): JSX.Element => (bench.value ? <App bench={bench.value} signOut={signOut} /> : <SignIn />);

/** `glasshouse ui` hands over its password in the address, which must not stay in the browser's history. */
function knownLogin(): Login | undefined {
  const password = new URLSearchParams(location.hash.slice(1)).get("password");
  history.replaceState(null, "", location.pathname);
  return password ? { user: "default", password } : JSON.parse(sessionStorage.getItem(STORED_LOGIN) ?? "null");
}

const login = knownLogin();
if (login) await signIn(login).catch(() => sessionStorage.clear());
setInterval(() => bench.value?.server.keepAlive(), (1000 * SESSION_SECONDS) / 4);
render(<Page />, document.body);
