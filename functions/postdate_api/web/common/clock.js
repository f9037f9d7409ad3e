// The server's time. The browser's clock may be wrong, and local mode's may be far ahead.

let serverAheadMs = 0;

export const now = () => Date.now() + serverAheadMs;

export function noteServerTime(time) {
  serverAheadMs = Date.parse(time) - Date.now();
}
