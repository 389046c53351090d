require "sidekiq"

# Sidekiq keeps no results, so each job stores its own under its id.
module Reporting
  def report(result)
    Sidekiq.redis { |redis| redis.set("result:#{jid}", result) }
  end
end

class Add
  include Sidekiq::Worker
  include Reporting

  def perform(a, b) = report(a + b)
end

class Now
  include Sidekiq::Worker
  include Reporting

  def perform = report(Time.now.to_f)
end

class SucceedOnSecondTry
  include Sidekiq::Worker
  include Reporting
  sidekiq_retry_in { 1 }

  def perform
    tries = Sidekiq.redis { |redis| redis.incr("tries:#{jid}") }
    raise "not yet" if tries < 2
    report(tries)
  end
end

class Hopeless
  include Sidekiq::Worker
  sidekiq_options retry: 0

  def perform = raise("never")
end
