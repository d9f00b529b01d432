export { type Frontmatter, readFrontmatter } from "./frontmatter.js";
