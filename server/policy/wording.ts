/** How a description of a rule sets off the policy's own text, which differs between a hover and a trust prompt. */
export interface Wording {
  quote(this: void, text: string): string;
  /** Lists values that all apply. */
  allOf(this: void, texts: string[]): string;
  /** Lists values of which one is enough. */
  anyOf(this: void, texts: string[]): string;
}

export const quote = (text: string): string => `\`${text}\``;
export const anyOf = (texts: string[]): string => texts.map(quote).join(' or ');
