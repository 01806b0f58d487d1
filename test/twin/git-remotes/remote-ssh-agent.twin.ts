import { twin } from '..';
import { fetchPullAndPush, sshAgentRemote } from '../parts/git-remotes';

twin('fetch, pull and push by SSH, with the key in an agent', {
  uses: [sshAgentRemote],
  steps: fetchPullAndPush,
});
