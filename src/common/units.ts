const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(1, Math.abs(bytes))) / 10), BYTE_UNITS.length - 1);
  return `${(bytes / 1024 ** power).toFixed(2)} ${BYTE_UNITS[power]}`;
}
