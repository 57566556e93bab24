import type { PageHandler } from "../options.js";

/** The pages that a server has unless it is given others. `/` comes here as `/play` if the client asks for HTML. */
export const builtInPages: PageHandler = () => false;
