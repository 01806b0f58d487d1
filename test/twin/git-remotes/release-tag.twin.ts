import { changes, prints, sends, twin } from '..';
import { sshAliasRemote } from '../parts/git-remotes';
import { packageJson } from '../parts/node';

twin('raise the version with npm, and push the commit with its tag', {
  uses: [sshAliasRemote],
  files: { 'package.json': packageJson({ version: '1.0.0' }) },
  steps: [
    'git pull -q',
    changes('npm version minor'),
    sends('git push --follow-tags'),
    prints('git ls-remote --tags origin | cut -f2', 'refs/tags/v1.1.0'),
  ],
});
