import { light, toggleTheme } from "../theme.ts";

const PATHS = {
  play: "M8 5v14l11-7z",
  pause: "M8.5 5v14M15.5 5v14",
  step: "M6 6v12l9-6zM18.5 6v12",
  reset: "M4.5 12a7.5 7.5 0 1 0 2.6-5.7L4.5 8.5M4.5 4v4.5H9",
  gallery: "M4.5 4.5h6v6h-6zM13.5 4.5h6v6h-6zM4.5 13.5h6v6h-6zM13.5 13.5h6v6h-6z",
  panel: "M4 5h16v14H4zM14.5 5v14",
  frame: "M12 6a6 6 0 1 0 0 12 6 6 0 0 0 0-12M12 3v5M12 16v5M3 12h5M16 12h5",
  expand: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  sun:
    "M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8M12 3v1.5M12 19.5V21M3 12h1.5M19.5 12H21M5.6 5.6l1 1M17.4 17.4l1 1M5.6 18.4l1-1M17.4 6.6l1-1",
  moon: "M19.5 14.5A8 8 0 0 1 9.5 4.5a8 8 0 1 0 10 10",
  download: "M12 4v11M7.5 10.5 12 15l4.5-4.5M5 19.5h14",
  folder: "M3.5 18.5v-13h6l2 2.5h9v10.5z",
  camera: "M3.5 8h4L9 5.5h6L16.5 8h4v10.5h-17zM12 10a3 3 0 1 0 0 6 3 3 0 0 0 0-6",
  record: "M3.5 6.5h11.5v11H3.5zM15 10.5l5.5-3v9l-5.5-3",
  undo: "M9 5 4.5 9.5 9 14M4.5 9.5h10a4.75 4.75 0 0 1 0 9.5H11",
  redo: "m15 5 4.5 4.5L15 14M19.5 9.5h-10a4.75 4.75 0 0 0 0 9.5H13",
  out: "M10 5.5H5.5v13h13V14M13.5 4.5h6v6M19.5 4.5 11 13",
  stopwatch: "M12 7a6.75 6.75 0 1 0 0 13.5A6.75 6.75 0 0 0 12 7M9.5 3.5h5M12 3.5V7M12 14l2.8-2.8",
  plus: "M12 6v12M6 12h12",
  minus: "M6 12h12",
  map: "M4.5 4.5h15v15h-15zM4.5 14c5 0 4-6 9-6M10 19.5c0-5 4.5-4 9.5-7",
  more: "M5 11.5v1M12 11.5v1M19 11.5v1",
  close: "M7 7l10 10M17 7 7 17",
};

export function Glyph({ path }: { path: string }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={path} />
    </svg>
  );
}

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return <Glyph path={PATHS[name]} />;
}

interface ButtonProps {
  icon: keyof typeof PATHS;
  label: string;
  hint?: string;
  pressed?: boolean;
  disabled?: boolean;
  class?: string;
  onClick(): void;
}

export function IconButton({ icon, label, hint, pressed, ...rest }: ButtonProps) {
  const title = hint ? `${label} (${hint})` : label;
  return (
    <button type="button" aria-label={label} aria-pressed={pressed} title={title} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

export function ThemeButton() {
  const label = light.value ? "Dark theme" : "Light theme";
  return <IconButton icon={light.value ? "moon" : "sun"} label={label} onClick={toggleTheme} />;
}
