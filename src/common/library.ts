import { getEnvironmentData, setEnvironmentData } from "node:worker_threads";
import { fail } from "./errors.js";

const LOCATION = "glasshouse:location";

/** Workers are started from a string, so they learn from this where the package lies. */
export const noteLocation = (url: string): void => setEnvironmentData(LOCATION, url);

export const packageLocation = (): string => String(getEnvironmentData(LOCATION));

/** A dependency that is too large to bundle, for code that cannot wait for `import()`. It is loaded on first use. */
export function lazyLibrary<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => {
    try {
      library ??= process.getBuiltinModule("node:module").createRequire(packageLocation())(name);
      return library as Library;
    } catch (cause) {
      return fail("NOT_IMPLEMENTED", `This needs the package ${name}, which could not be loaded`, { cause });
    }
  };
}
