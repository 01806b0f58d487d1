import { twin } from '..';
import { fetchPullAndPush, httpsRemote } from '../parts/git-remotes';

twin('fetch, pull and push by HTTPS, with a credential helper', {
  uses: [httpsRemote],
  steps: fetchPullAndPush,
});
