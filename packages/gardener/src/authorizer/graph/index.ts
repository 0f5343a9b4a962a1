export { GardenGraph, type GraphTimings, type ResourceGraph } from './garden-graph.js';
export { graphTimings, resourceGraph } from './live.js';
export type { VertexFilter } from './reachability.js';
export { formatVertex, VERTEX_TYPES, type Vertex, type VertexEdges, type VertexType } from './vertex.js';
