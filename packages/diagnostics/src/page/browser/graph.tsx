import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Explanation } from '../../explain/model.js';
import { unknownText } from '../../explain/wording.js';
import { shorten } from './format.js';
import { layOut, NODE_HEIGHT, type Box, type Side } from './graph-layout.js';
import { dependantNodes, dependencyNodes, fold, withUnknown, type GraphNode } from './graph-nodes.js';
import { Card, type Tone } from './parts.js';
import { useRemembered } from './visits.js';

/** SVG cannot cut text to a width, so these are the widths of a letter in graph.css. */
const [CAPTION_PX, NAME_PX] = [6.3, 7.6];
/** The smallest font in graph.css. */
const FONT_PX = 11;

function Shape({ box, caption, name, tag }: { box: Box; caption: string; name: string; tag?: string }): VNode {
  const room = box.width - 28;
  return (
    <g transform={`translate(${box.x} ${box.y})`}>
      <title>{[caption, name, tag].filter(Boolean).join(' ')}</title>
      <rect width={box.width} height={NODE_HEIGHT} rx="8" />
      <svg x="14" width={room + 8} height={NODE_HEIGHT} aria-hidden="true">
        <text class="caption" y="19">
          {shorten(caption, Math.floor(room / CAPTION_PX - (tag ? tag.length + 3 : 0)))}
        </text>
        <text class="tag" x={room} y="19">
          {tag}
        </text>
        <text class="name" y={caption ? 36 : 28}>
          {shorten(name, Math.floor(room / NAME_PX))}
        </text>
      </svg>
    </g>
  );
}

function Node({ node, box, onFold }: { node: GraphNode; box: Box; onFold: () => void }): VNode {
  const { type, caption, name, href, tag } = node;
  const shape = <Shape box={box} caption={caption} name={name} tag={tag} />;
  const common = { class: `node ${type}`, 'aria-label': [caption, name, tag].filter(Boolean).join(' ') };
  if (href)
    return (
      <a {...common} href={href}>
        {shape}
      </a>
    );
  if (type !== 'fold')
    return (
      <g {...common} role="img">
        {shape}
      </g>
    );
  const press = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter' && event.key !== ' ') return;
    event.preventDefault();
    onFold();
  };
  return (
    <g {...common} role="button" tabindex={0} onClick={onFold} onKeyDown={press}>
      {shape}
    </g>
  );
}

interface ColumnProps {
  readonly label: string;
  readonly side: Side;
  readonly nodes: readonly GraphNode[];
  readonly onFold: () => void;
}

function Column({ label, side, nodes, onFold }: ColumnProps): VNode {
  const placed = side.places.flatMap((box, index) => (nodes[index] ? [{ box, node: nodes[index] }] : []));
  return (
    <g role="group" aria-label={label}>
      <text class="label" x={side.label.x} y={side.label.y}>
        {label}
      </text>
      {nodes.length === 0 && side.places[0] && (
        <g class="node nothing">
          <Shape box={side.places[0]} caption="" name="Nothing" />
        </g>
      )}
      {placed.map(({ box, node }) => (
        <g key={node.id}>
          <path class={`edge ${node.type}`} d={box.edge} marker-end="url(#arrow)" />
          <Node node={node} box={box} onFold={onFold} />
        </g>
      ))}
    </g>
  );
}

interface Props {
  readonly explanation: Explanation;
  readonly centre: { readonly kind: string; readonly name: string; readonly tone: Tone };
}

export function Graph({ explanation, centre }: Props): VNode {
  const frame = useRef<HTMLDivElement>(null);
  // Where the reader has chosen larger text, the whole graph is drawn larger, since SVG cannot grow around its text.
  const [{ width, scale }, setSize] = useRemembered('size of the graph', { width: 1000, scale: 1 });
  useLayoutEffect(() => {
    const measure = (): void => {
      if (!frame.current) return;
      const larger = Math.max(1, Number.parseFloat(getComputedStyle(frame.current).fontSize) / FONT_PX);
      setSize({ width: frame.current.clientWidth / larger, scale: larger });
    };
    // Drawing changes the frame's height, which an observer must not do within one frame.
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    if (frame.current) observer.observe(frame.current);
    measure();
    return () => observer.disconnect();
  }, []);

  const [allBefore, showAllBefore] = useRemembered('all dependencies', false);
  const [allAfter, showAllAfter] = useRemembered('all dependants', false);
  const foreign = explanation.keys.find(({ owner }) => !owner.self)?.owner;
  const unowned = explanation.ownsAll ? undefined : 'Known only to the owners';
  const before = withUnknown(fold(dependencyNodes(explanation), allBefore), foreign && unknownText(foreign));
  const after = withUnknown(fold(dependantNodes(explanation), allAfter), unowned);
  const layout = layOut(width, before.length, after.length);
  return (
    <Card title="Dependencies" note="Changes follow the arrows">
      <div class="graph" ref={frame}>
        <svg
          width="100%"
          height={layout.height * scale}
          viewBox={`0 0 ${width} ${layout.height}`}
          role="group"
          aria-label="Graph"
        >
          <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="6" markerHeight="6" orient="auto">
            <path d="M0 0L8 4L0 8z" />
          </marker>
          <Column
            label="Depends on"
            side={layout.dependencies}
            nodes={before}
            onFold={() => showAllBefore(!allBefore)}
          />
          <g class={`node centre ${centre.tone}`}>
            <Shape box={layout.centre} caption={centre.kind} name={centre.name} />
          </g>
          <Column label="Wakes" side={layout.dependants} nodes={after} onFold={() => showAllAfter(!allAfter)} />
        </svg>
      </div>
    </Card>
  );
}
