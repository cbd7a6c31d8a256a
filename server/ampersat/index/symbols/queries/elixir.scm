; To the grammar, every definition is a call of a macro such as `def`.

(call target: (identifier) @_macro (arguments . (alias) @name) (do_block)? @body (#eq? @_macro "defmodule")) @class
(call target: (identifier) @_macro (arguments . (alias) @name) (do_block) @body (#eq? @_macro "defprotocol")) @interface
(call
  target: (identifier) @_macro
  (arguments
    [
      (keywords (pair value: (alias) @name))
      ((alias) @name . (keywords (pair value: (list))))
    ])
  (do_block) @body
  (#eq? @_macro "defimpl")) @extension
(call
  target: (identifier) @_macro
  (arguments
    .
    [
      (identifier) @name
      (call target: (identifier) @name)
      (binary_operator left: [(identifier) @name (call target: (identifier) @name)] operator: "when")
    ]
    (keywords)? @body)
  (do_block)? @body
  (#any-of? @_macro "def" "defp" "defmacro" "defmacrop" "defguard" "defguardp" "defdelegate" "defn" "defnp")
  (#not-eq? @name "unquote")) @function
(unary_operator
  operand: (call
    target: (identifier) @_attribute
    (arguments (binary_operator left: [(identifier) @name (call target: (identifier) @name)])))
  (#any-of? @_attribute "type" "typep" "opaque")) @type
(unary_operator
  operand: (call
    target: (identifier) @_attribute
    (arguments
      (binary_operator left: [(call target: (identifier) @name) (binary_operator left: (call target: (identifier) @name))])))
  (#any-of? @_attribute "callback" "macrocallback")) @function
(unary_operator
  operator: "@"
  operand: (call target: (identifier) @name)
  (#not-match? @name "^(behaviour|(macro)?callback|deprecated|derive|dialyzer|enforce_keys|impl|opaque|spec|typep?)$")
  (#not-match? @name "^((module|type)?doc|(module|describe)?tag|(after_|before_)?compile|external_resource|on_load)$")) @variable
(call
  target: (identifier) @_macro
  (arguments
    [
      (keywords (pair key: (_) @name) @field)
      (list [(atom) @name @field (keywords (pair key: (_) @name) @field)])
    ])
  (#any-of? @_macro "defstruct" "defexception"))

(call target: (identifier) @_macro (arguments . (alias) @base) (#any-of? @_macro "use" "behaviour" "defimpl"))

(call
  target: (identifier) @_macro
  (arguments . [(alias) @module (dot left: (_) @module right: (tuple)) (dot right: (alias)) @module])
  (#any-of? @_macro "alias" "import" "require" "use")) @import

(comment) @comment
(unary_operator
  operand: (call target: (identifier) @_attribute)
  (#any-of? @_attribute "doc" "spec" "impl" "deprecated" "typedoc")) @lead
