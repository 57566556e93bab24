/** Internals that tests need in order to set up a fault or to watch for a leak. */
export { allocate, budgetBytes, closeOwner, free, openOwner, setBudget, totalBytesHeld } from "./columns/allocator.js";
export { arena, roots } from "./columns/arena.js";
export { touchedBytes } from "./columns/heap.js";
export { statementKinds } from "./engine/access/requirements.js";
export { parseStatement } from "./sql/parser.js";
export { emptyCache } from "./storage/column-cache.js";
export { mountedDisks } from "./storage/file-system.js";
