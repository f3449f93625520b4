import {largest, svg} from './dom.js';

const columns = 1000;

// sizePlot draws sizes as a staircase that stretches to its box.
export function sizePlot(sizes) {
  const peak = largest(sizes) || 1;
  const points = Math.min(sizes.length, columns);
  let outline = '';
  for (let i = 0; i < points; i++) {
    const size = sizes[Math.round((i * (sizes.length - 1)) / Math.max(points - 1, 1))];
    outline += `${i ? 'V' : 'M0 '}${(100 - (95 * size) / peak).toFixed(1)}H${i + 1}`;
  }
  return svg('svg', {class: 'plot', viewBox: `0 0 ${points} 100`, preserveAspectRatio: 'none', 'aria-hidden': 'true'},
    svg('path', {class: 'area', d: `${outline}V100H0Z`}),
    svg('path', {class: 'outline', d: outline}));
}
