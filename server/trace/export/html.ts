import { type ComponentChildren, isValidElement } from 'preact';

const escape = (text: string): string => text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** Returns the markup of components that use no hooks and no void elements. Every text and attribute is escaped. */
export function toHtml(node: ComponentChildren): string {
  if (Array.isArray(node)) return node.map(toHtml).join('');
  if (typeof node === 'string' || typeof node === 'number') return escape(String(node));
  if (!isValidElement(node)) return '';
  if (typeof node.type === 'function')
    return toHtml((node.type as (props: object) => ComponentChildren)(node.props));
  const { children, ...props } = node.props;
  const attributes = Object.entries<unknown>(props).map(([name, value]) =>
    typeof value === 'string' || typeof value === 'number'
      ? ` ${name}="${escape(String(value))}"`
      : value === true
        ? ` ${name}`
        : '',
  );
  return `<${node.type}${attributes.join('')}>${toHtml(children)}</${node.type}>`;
}
