import { edit, prints, twin } from '..';
import { acceptedOffers } from '../parts/mirror';

const permissions = {
  allow: ['Edit(docs/**)', 'Edit(~/projects/notes/**)'],
  additionalDirectories: ['/home/dev/projects/notes'],
};

twin("carry over the user's allow rules and extra folders", {
  uses: [acceptedOffers],
  realAgent: true,
  files: {
    '~/.claude/settings.json': JSON.stringify({ permissions }),
    'docs/hours.md': 'Nine to five.\n',
    '../notes/plan.md': 'Sell pears.\n',
  },
  inDraft: { differs: /^`Edit \.\.\/notes\/plan\.md` gave status/, says: /Airlock has written it/ },
  steps: [
    edit('docs/hours.md', 'five', 'six', []),
    prints('cat ../notes/plan.md', 'Sell pears.'),
    edit('../notes/plan.md', 'pears', 'plums', []),
  ],
});
