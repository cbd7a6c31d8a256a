; C++ uses these too. A function's name is found inside its declarator, however many pointers are around that.

(function_definition declarator: (_) @name) @function
(declaration
  declarator: [
    (function_declarator declarator: (identifier) @name)
    (pointer_declarator declarator: (function_declarator declarator: (identifier) @name))
    (pointer_declarator declarator: (pointer_declarator declarator: (function_declarator declarator: (identifier) @name)))
  ]) @declaration
(type_definition type: [(struct_specifier body: (_)) (union_specifier body: (_))] declarator: (_) @name) @struct
(type_definition declarator: (_) @name) @type
(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @struct
(enum_specifier name: (_) @name body: (_)) @enum
(enumerator name: (_) @name) @field
(field_declaration declarator: [(field_identifier) (array_declarator)] @name) @field
(field_declaration declarator: (pointer_declarator declarator: [(field_identifier) (array_declarator)] @name)) @field
(field_declaration declarator: (function_declarator declarator: (parenthesized_declarator) @name)) @field
(preproc_function_def name: (_) @name) @macro
(preproc_def name: (_) @name value: (_)) @macro
(declaration declarator: (init_declarator declarator: (_) @name)) @variable
(translation_unit (declaration declarator: [(identifier) (array_declarator)] @name) @variable)

(preproc_include path: (_) @module @import)

(comment) @comment
