include { METHLOOM_COMPARE ; METHLOOM_COMPARE as PART } from '../../modules/methloom/compare/main'
include { FINISH ; gathered ; start } from '../../subworkflows/parameters'
include { LINEAGE_STUDY } from '../../subworkflows/samples'

workflow {
    start('compare')
    LINEAGE_STUDY('compare')
    settings = LINEAGE_STUDY.out.settings
    study = LINEAGE_STUDY.out.study

    // Only the test is shared out: the fit to the data, and one to each replicate.
    def replicates = (params.test_replicates ?: 0) as Integer
    def parts = Math.min(params.parts as Integer, replicates + 1)
    numbers = channel.fromList(replicates ? (1..parts).toList() : [])
    PART(
        study.combine(numbers).map { given, part -> [[id: "part${part}"], given.sheet, given.files, part, parts, []] + given.further },
        settings,
    )
    METHLOOM_COMPARE(
        study.combine(gathered(PART.out.results)).map { given, done -> [[id: 'compare'], given.sheet, given.files, '', '', done] + given.further },
        settings,
    )
    FINISH(METHLOOM_COMPARE.out.results)
}
