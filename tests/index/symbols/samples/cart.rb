# frozen_string_literal: true

require "json"
require_relative "tax"

module Shop
  # Totals come from round_cents.
  class Cart < Storage::Record
    include Comparable

    MAX_ITEMS = 50

    attr_reader :items, :owner

    # Half a cent goes up,
    # as the till does.
    def self.round_cents(amount)
      (amount + 0.5).floor
    end

    def total(region = :eu)
      log 'calling round_cents'
      Cart.round_cents(Tax.levy(items, region))
    end

    def empty?
      items.none?
    end

    def to_s = "cart of #{Cart.round_cents(net)}"
  end
end
