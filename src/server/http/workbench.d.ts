/** Supplied by the build: `src/workbench`, bundled for the browser. */
declare module "glasshouse:workbench" {
  const files: { script: string; style: string };
  export default files;
}
