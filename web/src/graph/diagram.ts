/** What a graph shows, before it is laid out. */
export interface Diagram {
  direction: "LR" | "TB";
  boxes: Box[];
  arrows: Arrow[];
}

export type Role = "pinned" | "unpinned" | "forward";

export interface Box {
  id: string;
  title: string;
  /** A second line. */
  detail?: string;
  /** The operators on a node. */
  chips?: { text: string; role: Role }[];
  look?: Role | "used" | "failed";
  /** What a screen reader says, and the caption while the box is under the cursor. */
  description: string;
}

export interface Arrow {
  from: string;
  to: string;
  look?: "used" | "copy" | "idle";
}
