export { GardenGraph, type ResourceGraph } from './garden-graph.js';
export { graphTimings, resourceGraph } from './live.js';
export { formatVertex, VERTEX_TYPES, type Vertex, type VertexType } from './vertex.js';
