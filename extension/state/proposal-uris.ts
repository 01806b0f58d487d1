import * as vscode from 'vscode';
import { virtualUri } from '../editor/paths';

export const PROPOSAL_SCHEME = 'airlock-proposal';
/** This stands in place of a path for the call itself, that is, for its command or its arguments. */
export const CALL = '';

/** A review, or one file of it. */
export interface ReviewRef {
  review: string;
  path?: string;
}

/**
 * The documents that show one file of a review. Only `after` can be typed in. `inline` has both sides in one text,
 * `folded` stands in for a generated or only renamed file in a tab of several, and `image` opens as a preview.
 */
const SIDES = ['before', 'after', 'inline', 'folded', 'image'] as const;
export type Side = (typeof SIDES)[number];

export interface ProposalPlace extends Required<ReviewRef> {
  side: Side;
}

/** `name` gives the document its title and its language. */
export function proposalUri(name: string, { review, side, path }: ProposalPlace): vscode.Uri {
  return virtualUri(PROPOSAL_SCHEME, name, `${review}:${side}:${path}`);
}

export function parseProposalUri(uri: vscode.Uri): ProposalPlace | undefined {
  if (uri.scheme !== PROPOSAL_SCHEME) return undefined;
  const [review = '', name, ...path] = uri.query.split(':');
  const side = SIDES.find((one) => one === name);
  return side && { review, side, path: path.join(':') };
}
