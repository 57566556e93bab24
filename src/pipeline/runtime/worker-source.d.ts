/** Supplied by the build: `worker.ts` with all that it imports, as one script. */
declare module "glasshouse:worker-source" {
  const source: string;
  export default source;
}
