import { render } from "preact";
import { Experiment } from "./experiment.ts";
import { Gallery } from "./ui/Gallery.tsx";
import { Lab } from "./ui/Lab.tsx";

const path = decodeURIComponent(location.pathname).replace(/^\/|\/$/g, "");
const page = path === "gallery" ? <Gallery /> : <Lab experiment={new Experiment(path)} />;
render(page, document.body.appendChild(document.createElement("div")));
