declare module "*/picture.css" {
  const text: string;
  export default text;
}
