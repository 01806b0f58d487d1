import { twin } from '..';
import { fetchPullAndPush, pathRemote } from '../parts/git-remotes';

twin('fetch, pull and push by a local path', {
  uses: [pathRemote],
  steps: fetchPullAndPush,
});
