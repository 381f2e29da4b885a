import type { PictureData } from "./data";

export type { PictureData };

export interface PictureOptions {
  onSelect?: (layerName: string) => void;
  keepsPlaceInUrl?: boolean;
}

export interface Picture {
  show(data: PictureData | null): void;
  reveal(layerName: string): void;
}

export function mountPicture(element: HTMLElement, options: PictureOptions = {}): Picture {
  return {
    show(data) {
      const layers = data && "states" in data ? (data.states[data.firstState]?.layers ?? []) : [];
      element.replaceChildren(
        ...layers.map(({ name }) => {
          const button = document.createElement("button");
          button.textContent = name;
          button.onclick = () => options.onSelect?.(name);
          return button;
        }),
      );
    },
    reveal(layerName) {
      [...element.children].find((child) => child.textContent === layerName)?.scrollIntoView();
    },
  };
}
