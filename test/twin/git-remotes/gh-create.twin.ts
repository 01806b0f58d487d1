import { edit, run, sends, twin } from '..';
import { gitHubCli } from '../parts/git-remotes';

twin('push a branch and open a pull request with gh', {
  uses: [gitHubCli],
  steps: [
    edit('README.md', '# Shop', '# The shop'),
    'git switch -qc name && git commit -qam "Name the shop"',
    sends('git push -qu origin name'),
    run(
      `gh pr create --title "Name the shop" --body "$(cat <<'EOF'\n## Summary\nIt's \`the\` shop now.\nEOF\n)"`,
      {
        asks: ['send'],
        prints: '/acme/shop/pull/8',
      },
    ),
  ],
});
