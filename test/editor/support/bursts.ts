/** This is longer than the extension host waits before it sends a change. */
const BURST_MS = 300;

/**
 * Stands between a browser window and its server. After `start`, the window gets its messages several at a time, as it
 * does on a busy machine.
 */
export function messageBursts() {
  let wait = 0;
  const attach = (page) =>
    page.routeWebSocket(/./, (socket) => {
      const held = [];
      socket.connectToServer().onMessage((message) => {
        if (held.push(message) === 1) setTimeout(() => socket.send(Buffer.concat(held.splice(0))), wait);
      });
    });
  return { attach, start: () => void (wait = BURST_MS) };
}
