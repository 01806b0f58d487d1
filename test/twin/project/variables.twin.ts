import { prints, twin } from '..';

twin('see ordinary settings from the shell, and from the agent', {
  files: { '~/.claude/settings.json': '{ "env": { "SHOP_DEBUG": "true", "SHOP_WORKERS": "4" } }' },
  env: {
    NODE_ENV: 'test',
    RUST_LOG: 'debug',
    CFLAGS: '-O2',
    PYTHONPATH: '/home/dev/projects/shop',
    PORT: '3000',
  },
  steps: [
    prints(
      'echo $NODE_ENV $RUST_LOG $CFLAGS $PYTHONPATH $PORT',
      'test debug -O2 /home/dev/projects/shop 3000',
    ),
    prints('echo $SHOP_DEBUG $SHOP_WORKERS', 'true 4'),
  ],
});
