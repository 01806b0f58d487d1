// Runs in a session's network. A socket stays in the network where it was made, so this makes them and hands
// them over to the daemon. It is bundled as text, since an upgrade may remove the daemon's files while it runs.
const { connect, createServer } = require('node:net');

process.on('disconnect', () => process.exit());
process.on('message', ({ id, action, host, port }) => {
  const server = action === 'listen' ? createServer().listen({ host, port, backlog: 1024 }) : undefined;
  const handle = server ?? connect({ host, port }).pause();
  handle.on('error', (error) => process.send({ id, error: error.message }));
  handle.on(server ? 'listening' : 'connect', () =>
    process.send({ id }, handle, () => {
      server?.close();
      process.send({ id, released: true });
    }),
  );
});
