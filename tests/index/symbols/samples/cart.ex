defmodule Shop.Cart do
  @moduledoc """
  A cart. It calls round_cents.
  """
  @behaviour Shop.Priced
  use Shop.Record
  alias Shop.Tax.Levy
  alias Shop.{Coupon, Till}
  alias Shop.Storage, as: Shelf
  import Enum, only: [sum: 1]

  @max_items 50
  defstruct [:region, prices: []]
  @type t :: %__MODULE__{}
  @callback price(t) :: integer

  # Rounds half up.
  @doc "round_cents never fails."
  @spec round_cents(float) :: integer
  def round_cents(amount) when is_float(amount) do
    round(amount * 100)
  end

  @impl true
  def total(%{prices: []}), do: 0
  def total(cart), do: cart.prices |> sum() |> Levy.on(cart.region) |> round_cents()

  def empty?(cart), do: cart.prices == []
  defp describe, do: "round_cents gives #{round_cents(1.0)}" <> ~S(round_cents) <> <<?">>
  defmacro twice(code), do: quote(do: unquote(code) * 2)

  defmodule Line do
    defdelegate size(line), to: Map
  end
end

defprotocol Shop.Described do
  def describe(thing)
end

defimpl Shop.Described, for: Shop.Cart do
  def describe(_cart), do: "a cart"
end
