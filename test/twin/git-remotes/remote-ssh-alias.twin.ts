import { twin } from '..';
import { fetchPullAndPush, sshAliasRemote } from '../parts/git-remotes';

twin('fetch, pull and push by an SSH alias', {
  uses: [sshAliasRemote],
  steps: fetchPullAndPush,
});
