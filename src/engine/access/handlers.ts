export * from "./define.js";
export * from "./grant.js";
export * from "./show.js";
