(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(trait_item name: (_) @name) @trait
(type_item name: (_) @name) @type
(impl_item type: [(type_identifier) (generic_type) (scoped_type_identifier)] @name) @extension
(impl_item type: (reference_type type: (_) @name)) @extension
(mod_item name: (_) @name body: (_)) @namespace
(macro_definition name: (_) @name) @macro
(const_item name: (_) @name) @variable
(static_item name: (_) @name) @variable
(field_declaration name: (_) @name) @field
(enum_variant name: (_) @name) @field

(impl_item trait: (_) @base)
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @base))

(use_declaration argument: [(scoped_identifier path: (_) @module) (scoped_use_list path: (_) @module)]) @import
(use_declaration argument: (use_as_clause path: (scoped_identifier path: (_) @module))) @import
(use_declaration argument: (use_wildcard (_) @module)) @import
(mod_item name: (_) @module @import !body)

[(line_comment) (block_comment)] @comment
(attribute_item) @lead
