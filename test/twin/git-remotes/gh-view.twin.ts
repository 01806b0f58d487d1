import { prints, twin } from '..';
import { gitHubCli } from '../parts/git-remotes';

twin('read pull requests with gh, in a pipeline', {
  uses: [gitHubCli],
  steps: [
    prints('gh pr view 7 --json title,state | jq -r .title', 'Open on Sundays'),
    prints('gh pr list --json number,title 2>&1 | head -n 5', '"number":7'),
  ],
});
