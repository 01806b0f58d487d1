import { prints, twin } from '..';
import { packageJson } from '../parts/node';

twin("run tests that need the project's ignored .env", {
  files: {
    '.gitignore': '.env\n',
    '.env': 'DB_HOST=localhost\nDB_PASSWORD=decoy-71e0c9b34fa2\n',
    'package.json': packageJson({ scripts: { test: 'node cart.test.js' } }),
    'cart.test.js':
      "process.loadEnvFile('.env');\nconsole.log(process.env.DB_HOST, process.env.DB_PASSWORD.length);\n",
  },
  steps: [prints('npm test', 'localhost 18')],
  cause: /\.env/,
});
