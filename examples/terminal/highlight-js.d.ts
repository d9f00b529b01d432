// The package's own types would bring the browser's globals into every file of a Node project.
declare module "highlight.js/lib/index.js" {
  const hljs: {
    getLanguage(name: string): object | undefined;
    highlight(text: string, options: { language: string; ignoreIllegals: boolean }): { value: string };
  };
  export default hljs;
}
