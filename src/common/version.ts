import manifest from "../../package.json" with { type: "json" };

export const VERSION: string = manifest.version;

/** By this header of its answers, one Glasshouse knows another. */
export const VERSION_HEADER = "x-glasshouse-version";
