import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(typescript.configs.strictTypeChecked, typescript.configs.stylisticTypeChecked, {
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
  },
});
