// Making room for names: moving boxes a little, so that none covers another.

const STEP = 7;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const TRIES = 4000;

export function overlap([x, y, width, height], [otherX, otherY, otherWidth, otherHeight]) {
  return x < otherX + otherWidth && otherX < x + width && y < otherY + otherHeight && otherY < y + height;
}

/**
 * For each box, as [x, y, width, height], the shift to the nearest place within `size` that the earlier boxes and
 * `taken` leave free. It is null for one that finds no such place.
 */
export function makeRoom(boxes, size, taken = []) {
  return boxes.map(([x, y, width, height]) => {
    for (let turn = 0; turn < TRIES; turn++) {
      const reach = STEP * Math.sqrt(turn);
      const shift = [reach * Math.cos(turn * GOLDEN_ANGLE), reach * Math.sin(turn * GOLDEN_ANGLE)];
      const box = [x + shift[0], y + shift[1], width, height];
      const isInside = box[0] >= 0 && box[1] >= 0 && box[0] + width <= size.width && box[1] + height <= size.height;
      if (isInside && !taken.some((other) => overlap(box, other))) {
        taken.push(box);
        return shift;
      }
    }
    return null;
  });
}
